# All that builds infogeo, without root: micromamba create -f environment.yml
# For the CUDA module, have the site's nvcc on the PATH. conda-forge has no libstemmer, so --stem is left out.
name: infogeo
channels: [conda-forge, nodefaults]
dependencies:
  - gxx=13
  - gcc=13
  - cmake>=3.25
  - ninja
  - pkg-config
  - bzip2
  - cli11
  - eigen=3.4
  - expat
  - fmt
  - hdf5=*=nompi*
  - icu
  - libarchive
  - libboost-devel
  - libhwy
  - libjpeg-turbo
  - liblzf
  - libmatio
  - libpng
  - nlohmann_json
  - openblas=*=openmp*
  - openmpi
  - postgresql  # for its lists of stop words alone
  - re2
  - tomlplusplus
  - zlib
  - python>=3.10
  - pip
  - nanobind
  - scikit-build-core
  - scikit-learn>=1.6
