pipeline:
  data: raw
  assays: [mitosis]
  methods:
    graph: {assay: mitosis, method: graph}

mitosis:
  data:
    datasets: [mitocheck-stages, resting]
    smallest_class_share: 0.001

  graph:
    prepare: {}
    tune: {search: none}
    train: {steps: 10000, batch: 96, width: 16, reports: 10, refit: true}

  scoring: {}
  batch: {}
