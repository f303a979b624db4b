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
    train: {steps: 3000, batch: 320, width: 16, reports: 6, refit: true}

  scoring: {}
  batch: {}
