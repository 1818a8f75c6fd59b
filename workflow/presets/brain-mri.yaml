# Normal or tumour, with one plain linear SVM for each of 44 representations of the image.
# docs/studies.md has the claims, the results, and the settings for the study's variants.
features:
  families: [hist, dwt, gabor]
  dwt: {wavelet: haar, levels: 3}

evaluation:
  classifiers: [svm_linear]
  tune: false
  balance: false
  export_features: true
  # Each set is a mean, a variance and an entropy.
  feature_sets: [
    {name: image, columns: [hist_mean, hist_variance, hist_entropy]},
    dwt_l1_h, dwt_l1_v, dwt_l1_d,
    gabor_s1_o1, gabor_s1_o2, gabor_s1_o3, gabor_s1_o4, gabor_s1_o5, gabor_s1_o6, gabor_s1_o7, gabor_s1_o8,
    gabor_s2_o1, gabor_s2_o2, gabor_s2_o3, gabor_s2_o4, gabor_s2_o5, gabor_s2_o6, gabor_s2_o7, gabor_s2_o8,
    gabor_s3_o1, gabor_s3_o2, gabor_s3_o3, gabor_s3_o4, gabor_s3_o5, gabor_s3_o6, gabor_s3_o7, gabor_s3_o8,
    gabor_s4_o1, gabor_s4_o2, gabor_s4_o3, gabor_s4_o4, gabor_s4_o5, gabor_s4_o6, gabor_s4_o7, gabor_s4_o8,
    gabor_s5_o1, gabor_s5_o2, gabor_s5_o3, gabor_s5_o4, gabor_s5_o5, gabor_s5_o6, gabor_s5_o7, gabor_s5_o8,
  ]
  tables:
    image: {feature_sets: [image]}
    wavelet_details: {feature_sets: [dwt_*]}
    gabor_subbands: {feature_sets: [gabor_*]}

report:
  figures: [wavelets, filter_bank, responses]
