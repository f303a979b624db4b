# docs/parameters.md in the mitoflow repository describes every parameter.
pipeline:
  data: data
  assays: [micronuclei, divisions, mitosis, cell_cycle, morphology]
  methods:
    micronuclei-segment: {assay: micronuclei, method: segment}
    micronuclei-clsa: {assay: micronuclei, method: clsa}
    divisions-sequence: {assay: divisions, method: sequence}
    mitosis-graph: {assay: mitosis, method: graph}
    cell_cycle-slim: {assay: cell_cycle, method: slim}
    morphology-voting: {assay: morphology, method: voting}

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

divisions:
  data:
    datasets: [simulated]

  sequence:
    prepare:
      most_negatives: 1500
    tune:
      search: grid
      override: {steps: 60, reports: 1}
      space:
        learning_rate: [0.003, 0.01]
    train:
      steps: 300
      reports: 2
      seed: 0

  scoring:
    longest_interval: 15.5

  # Movies in data/batches/divisions; until there are any, a simulated screen.
  batch:
    input: .

mitosis:
  data:
    datasets: [simulated]

  graph:
    prepare:
      classes: 6
    tune:
      search: grid
      override: {steps: 60, reports: 1}
      space:
        learning_rate: [0.003, 0.01]
    train:
      steps: 400
      reports: 2
      seed: 0

  scoring:
    farthest_step: 1.3

  # Movies in data/batches/mitosis; until there are any, a simulated screen.
  batch:
    input: .

cell_cycle:
  data:
    datasets: [simulated]
    # Cells of unsorted fields are labelled by this channel, which no model may then see.
    marker: CENP-F
    marker_classes: [G1/S, G2]

  slim:
    prepare:
      side: 64
    tune:
      search: bayesian
      trials: 3
      override: {steps: 60, reports: 3}
      space:
        learning_rate: {low: 0.002, high: 0.02, log: true}
    train:
      steps: 400
      reports: 2
      seed: 0

  scoring: {}

  # Fields in data/batches/cell_cycle; until there are any, a simulated screen.
  batch:
    input: .

morphology:
  data:
    datasets: [simulated]

  simulation:
    images: 16

  voting:
    prepare: {}
    tune:
      search: grid
      space:
        c_l1: [0.1, 1]
        c_l2: [0.1, 1]
        c_svm: [1, 10]
    train:
      repeats: 2
      trees: 100
      seed: 0

  scoring:
    farthest: 10

  # Images in data/batches/morphology; until there are any, a simulated screen.
  batch:
    input: .
