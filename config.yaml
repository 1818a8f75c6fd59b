# radloom's settings. A line that starts with # shows a default: remove the # to change it, and the #
# of the headings above it. Written by `make docs`; docs/settings.md has the same as a table.

## A folder, a sample sheet, or demo (synthetic)
input: demo
## A sheet that labels the images of an input folder
#labels: null
## The tab to read, where a workbook has several that could be it
#tab: null
## stop lists the images or rows that have no label; skip leaves them out
#on_missing_label: stop
## Labels to keep, [normal, malignant], or to merge, {ill: [benign, malignant], ...}
#classes: null
## The positive one of two classes. Inferred where the other plainly means normal
#positive: null
## auto, none, or a regular expression to find it in the path
#patient: auto
## Which pictures count as copies. identical suits images warped onto one template
#copies: similar
## none ignores all masks
#masks: auto
## The value to take from a label map, or the name or number of a structure. A list, or a mapping such
## as {rv: 1, lv: 3}, gives each region its own columns
#mask_label: null
## Where the lesions are, for the finder: a sheet, masks or none. auto takes a marks.csv beside the
## images or samples.csv
#marks: auto
## Which DICOM series to take: a regular expression for a title such as CT 3 Venous. auto takes all, or
## the outlined ones. With none, each slice in a folder is an image of its own
#series: auto
## Of a series or file with several echoes, phases or times: the number or name of one
#volume: null
## stop makes a series with a gap a bad image; interpolate fills the gap
#on_missing_slice: stop
## use accepts an RTSTRUCT or SEG that was drawn on another series than its image
#on_other_series: stop
## Clinical columns of the sheet or table, as [age, sex], to which the images must add
#covariates: []
## The results folder
output: results
## mammography or brain-mri
#preset: null
## For plain Snakemake: which radloom command to act as
#mode: run
## stop lists bad images and fails before evaluation; skip leaves them out
#on_bad_image: stop
## skip leaves out images whose mask is empty, but no other bad ones
#on_empty_mask: stop

#columns:
#  # The sheet's column of image paths, if not a usual name
#  image: null
#  # Likewise, of image ids
#  image_id: null
#  # Likewise, of labels
#  label: null
#  # Likewise, of patients
#  patient: null
#  # Likewise, of other groups that must stay together
#  group: null
#  # Likewise, of mask paths
#  mask: null
#  # Likewise, of train and test
#  split: null
#  # Likewise, of sites
#  site: null
#  # Likewise, of the names of a case's several scans. none keeps each row a case
#  scan: null
#  # Patterns for a feature table's columns that are not features
#  ignore: []
#  # Patterns for those that are, though they look like ids or labels
#  keep: []

#preprocess:
#  # The longer side in pixels, native, or auto: 256 without masks, native for pictures with masks, and
#  # voxels of 1 mm for volumes with masks
#  size: auto
#  # Resample to this pixel size instead. A volume with a mask gets cubes, on IBSI's grid
#  spacing_mm: null
#  # Of the image: linear, cubic or nearest. A mask's is always linear
#  interpolation: linear
#  # auto gives lengths in mm where the file has a pixel spacing; pixels never does
#  lengths: auto
#  # physical keeps the file's units. The others map a range to 0 and 255. robust: the 0.1 and 99.9
#  # percentiles; nominal: the file's range; [low, high]: a clipped window. auto is physical for volumes,
#  # CT and PET with masks, [-1000, 400] for CT without, and otherwise robust
#  intensity: auto
#  # [low, high] in the file's units: only the mask's voxels in this range count, except for shape.
#  # Either end may be null
#  resegment: null
#  # Then also leave out those more than so many deviations from the mean
#  outlier_sigma: null
#  # Red, green, blue, or a channel's number from 0. By default, colour's luminance. A list, as [red,
#  # green, blue], gives each channel its own columns
#  channel: null
#  # auto measures volumes in 3D, and 3d also a lone slice with a mask. Otherwise in 2D: all slices
#  # (averaged), the middle one, or that with the largest mask area
#  slices: auto
#  # Mirror images whose right half is the brighter
#  flip: false
#  # Bring out round masses with a Gabor filter
#  enhance: false
#  # Equalise the histogram; black stays black
#  equalize: false
#  enhancement:
#    # In pixels; about twice the diameter of a mass
#    wavelength: 96.0
#    # The Gaussian's σ, as a share of the wavelength
#    width: 0.45
#    # Orientations to pool
#    orientations: 8

#features:
#  # By default dwt, fft, gabor, glcm, hist, layout, lbp, local, spots, symmetry; with masks dwt, fft,
#  # gabor, glcm, hist, lbp, local, margin, shape, spots; for volumes with masks dwt, fft, gabor, glcm,
#  # hist, margin3d, ibsi. ibsi stands for morph, loc, stat, ih, ivh, cm, rlm, szm, dzm, ngt, ngl
#  families: null
#  # Grey levels of glcm and IBSI's families: {count: 32} (default) or {width: 25}
#  bins: null
#  # Python files of your own, each of which adds a family
#  plugins: []
#  # A frozen Hugging Face vision model, by name or folder, such as facebook/dinov2-small. Needs
#  # radloom[network]
#  network: null
#  # bfloat16 is faster on recent GPUs and processors, and far slower on others
#  network_precision: float32
#  dwt:
#    # Any discrete PyWavelets name: db4, sym5, coif2, bior2.2, dmey
#    wavelet: haar
#    # Levels of decomposition
#    levels: 3
#  gabor:
#    # Scales, half an octave apart
#    scales: 5
#    # Orientations over 180 degrees
#    orientations: 8
#    # The finest scale, in cycles per pixel
#    max_frequency: 0.25
#    # auto samples each smooth sub-band on a lattice; 1 takes every pixel
#    stride: auto
#  glcm:
#    # Grey levels, unless features.bins is set
#    levels: 32
#    # Pixel distances; each gives 23 columns
#    distances: [1]
#    # Angles to average over. In 3D, all 13 directions are
#    angles: [0, 45, 90, 135]
#    # Count each pair in both directions
#    symmetric: true
#  ivh:
#    # Of the intensity-volume histogram, as features.bins. By default it is not binned
#    bins: null
#  morph:
#    # Include Moran's I and Geary's C, which are sums over pairs
#    autocorrelation: true

#stability:
#  # Measure each feature under four small changes of each mask, and give its ICC
#  measure: false
#  # Also hide the features whose ICC is below this from every classifier
#  min_icc: null
#  # The overlap of each changed mask with the given one
#  dice: 0.9
#  # Of the random changes
#  seed: 0

#evaluation:
#  # Which to run
#  classifiers: [logistic, ridge, svm_linear, svm_poly, svm_rbf, svm_sigmoid, tree, bagging, knn, kernel, naive_bayes, ensemble, finder, finder_svm]
#  # Names such as gabor, or {name: x, columns: [patterns]}. By default all, families (each on its own)
#  # with one fast classifier, and tiles for the finder
#  feature_sets: null
#  # auto uses your split if there is one, else cv. site leaves one site out
#  scheme: auto
#  # Cross-validation folds
#  folds: 5
#  # Repeats of the cross-validation, or draws
#  repeats: 3
#  # Draw this many training images per class instead, as in {normal: 3, tumour: 11}
#  train_counts: null
#  # Seeds the splits, classifiers and intervals
#  seed: 0
#  # Tune on inner folds: true, false, or a list
#  tune: true
#  # Weight the classes, and decide at the training prevalence
#  balance: true
#  # Decide at {sensitivity: 0.9} or {specificity: 0.9}, as set in each training fold
#  operating_point: null
#  # site takes the sites' differences out of the features, by ComBat in each fold
#  harmonise: null
#  # Keep only this many features, by F score in each fold
#  select: null
#  # Training rows for SVMs, kNN and trees; others get 5 times it
#  max_rows: 4000
#  # Trees in bagging
#  trees: 1000
#  # How tree is tuned
#  tree_search: grid
#  # Also tabulate bagging with these numbers of trees
#  tree_counts: []
#  # Also tabulate knn with these values of k
#  neighbour_counts: []
#  # Extra tables, as name: {feature_sets: [patterns], classifier: x, baseline: set}
#  tables: {}
#  # Also write every image's features as CSV
#  export_features: false

#report:
#  # Show images. Turn off if text burnt into them is private
#  thumbnails: true
#  # Extra figures: wavelets, filter_bank, responses
#  figures: []
