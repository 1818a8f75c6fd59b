# For jobs under `--sdm conda`: the same builds as requirements.txt. Written by `make docs`.
channels:
- conda-forge
dependencies:
- python=3.11
- pip
- pip:
  - charset-normalizer==3.5.3
  - imagecodecs==2026.3.6
  - jinja2==3.1.6
  - matplotlib==3.11.2
  - netpbmfile==2026.1.29
  - nibabel==5.5.0
  - numpy==2.4.6
  - openpyxl==3.1.5
  - optuna==5.1.0
  - pandas==3.1.2
  - pillow==13.0.0
  - pyarrow==27.0.0
  - pydantic==2.14.4
  - pydicom==3.0.2
  - python-calamine==0.12.0
  - pywavelets==1.9.0
  - pyyaml==6.0.5
  - scikit-image==0.26.0
  - scikit-learn==1.9.1
  - scipy==1.17.1
  - skops==0.16.0
  - threadpoolctl==3.8.0
  - tifffile==2026.3.3
