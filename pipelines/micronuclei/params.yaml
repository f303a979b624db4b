pipeline:
  data: raw
  assays: [micronuclei]
  methods:
    segment: {assay: micronuclei, method: segment}
    clsa: {assay: micronuclei, method: clsa}
    phenotype: {assay: micronuclei, method: phenotype}

compute:
  workers: 1

micronuclei:
  data:
    datasets: [mnfinder, bbbc039, dsb2018, fast-mn, mitocheck, boyd, coelho, lincs, ht29, jump]
    exclude:
      # The same pixels as training-data/2022-05-26_RPE1/images/1.tif.
      - mnfinder/test-data/2023-05-31_misc/images/1.tif
      # Second copies of other crops.
      - boyd/data/cell-data/A02_05_530.png
      - boyd/data/cell-data/B07_03_2186.png
      - boyd/data/cell-data/E03_01_4366.png
      - boyd/data/cell-data/E11_02_4781.png
      - boyd/data/cell-data/E11_05_4836.png
      - boyd/data/cell-data/E11_05_4838.png
    move_to_validation:
      - mnfinder/training-data/2022-04-14_RPE1/images/2198.tif
      - mnfinder/training-data/2022-10-14_U2OS/images/9.tif
      - mnfinder/training-data/2023-05-31_misc/images/7.tif
      - mnfinder/training-data/2023-05-31_misc/images/9.tif
      - mnfinder/training-data/2023-05-31_misc/images/11.tif

  segment:
    prepare: {}
    tune:
      search: none
    train:
      steps: 32000
      batch: 16
      reports: 8
      network: {widths: [32, 64, 96], depth: 1}
      second_look: {widths: [32, 48, 64, 96], depth: 2}

  clsa:
    prepare: {}
    tune:
      search: grid
      space:
        k: [10, 15, 20]
        mu: [4, 5, 6, 8]
    train:
      steps: 6000
      batch: 16

  phenotype:
    prepare: {}
    tune:
      search: none
    train:
      steps: 12000
      reports: 2

  scoring: {}
  batch: {}
