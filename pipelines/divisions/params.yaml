pipeline:
  data: raw
  assays: [divisions]
  methods:
    sequence: {assay: divisions, method: sequence}
    lenet: {assay: divisions, method: lenet}
    svm: {assay: divisions, method: svm}

divisions:
  data:
    datasets: [cetres]

  sequence:
    prepare: {}
    tune: {search: none}
    train:
      steps: 13600
      width: 48
      simulated_movies: 2700
      simulated_fraction: 0.85

  lenet:
    prepare: {}
    tune:
      search: grid
      space:
        lobes_after: [0, 1, 2]
    train: {steps: 600, reports: 1}

  svm:
    prepare: {}
    tune:
      search: grid
      space:
        lobes_after: [0, 1, 2]
    train: {components: 4}

  scoring: {}
  batch: {}
