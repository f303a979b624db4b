pipeline:
  data: raw
  assays: [morphology]
  methods:
    voting: {assay: morphology, method: voting}

morphology:
  data:
    datasets: [kothapalli]

  compare:
    protocols: [paper, default]
    repeats: 1000
    slow_repeats: 50

  scoring: {}
  batch: {}
