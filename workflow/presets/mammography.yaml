# Normal or malignant, from ten whole-image features. docs/studies.md has the claims and the results.
preprocess: {size: 1024, flip: true, enhance: true, equalize: true}

features:
  families: [hist, glcm, fft]
  glcm: {levels: 8, distances: [1], angles: [0], symmetric: false}

evaluation:
  classifiers: [tree, bagging, knn, svm_linear, kernel, naive_bayes]
  tune: [tree]
  tree_search: bayesian
  balance: false
  tree_counts: [1, 10, 100, 1000]
  neighbour_counts: [1, 2, 3, 4, 5, 7, 10, 15]
  feature_sets:
    - name: ten
      columns: &ten
               [hist_mean, hist_count_variance, hist_count_kurtosis,
                glcm_d1_contrast, glcm_d1_cluster_prominence, glcm_d1_energy, glcm_d1_imc1, glcm_d1_idmn,
                fft_dc, fft_block_mean]
    - name: no_fourier
      classifiers: [bagging]
      columns: [hist_mean, hist_count_variance, hist_count_kurtosis,
                glcm_d1_contrast, glcm_d1_cluster_prominence, glcm_d1_energy, glcm_d1_imc1, glcm_d1_idmn]
    - name: dc_only
      classifiers: [bagging]
      columns: [hist_mean, hist_count_variance, hist_count_kurtosis,
                glcm_d1_contrast, glcm_d1_cluster_prominence, glcm_d1_energy, glcm_d1_imc1, glcm_d1_idmn,
                fft_dc]
    - name: block_only
      classifiers: [bagging]
      columns: [hist_mean, hist_count_variance, hist_count_kurtosis,
                glcm_d1_contrast, glcm_d1_cluster_prominence, glcm_d1_energy, glcm_d1_imc1, glcm_d1_idmn,
                fft_block_mean]
    # One set for each other GLCM feature, named ten+FEATURE.
    - {name: ten, columns: *ten, add_each: glcm, classifiers: [bagging]}
  tables:
    classifiers: {feature_sets: [ten]}
    fourier_ablation: {feature_sets: [no_fourier, dc_only, block_only, ten], classifier: bagging, baseline: ten}
    feature_search: {feature_sets: [ten+*], classifier: bagging, baseline: ten}
