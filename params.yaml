# docs/parameters.md in the mitoflow repository describes every parameter.
pipeline:
  data: data
  assays: [micronuclei]
  methods:
    micronuclei-segment: {assay: micronuclei, method: segment}
    micronuclei-clsa: {assay: micronuclei, method: clsa}

compute:
  workers: 1

micronuclei:
  data:
    datasets: [mnfinder]
    exclude:
      # The same pixels as training-data/2022-05-26_RPE1/images/1.tif.
      - mnfinder/test-data/2023-05-31_misc/images/1.tif
    # The dataset's own three validation fields are too few to choose by.
    move_to_validation:
      - mnfinder/training-data/2022-04-14_RPE1/images/2198.tif
      - mnfinder/training-data/2022-10-14_U2OS/images/9.tif
      - mnfinder/training-data/2023-05-31_misc/images/7.tif
      - mnfinder/training-data/2023-05-31_misc/images/9.tif
      - mnfinder/training-data/2023-05-31_misc/images/11.tif

  segment:
    prepare:
      side: 1200
    tune:
      search: bayesian
      trials: 4
      override: {steps: 160, reports: 2}
      space:
        learning_rate: {low: 0.004, high: 0.02, log: true}
        micronucleus_weight: {low: 0.7, high: 3, log: true}
    train:
      steps: 1600
      batch: 16
      seed: 0

  clsa:
    prepare:
      least_solidity: 0.85
    tune:
      search: grid
      space:
        k: [10, 15, 20]
        mu: [4, 6, 8]
    train:
      preset: slim
      steps: 900
      batch: 16
      seed: 0

  scoring:
    farthest_micronucleus: 1.0

  # The images in data/batches/micronuclei are counted at the end of `dvc repro`.
  batch:
    input: .
