pipeline:
  data: raw
  assays: [mitosis]
  methods:
    graph: {assay: mitosis, method: graph}
    per_frame: {assay: mitosis, method: per_frame}
    base: {assay: mitosis, method: base}
    time_encoded: {assay: mitosis, method: time_encoded}

mitosis:
  data:
    datasets: [h2b-crops]
    validation_share: 0.1
    test_share: 0.15

  graph: {prepare: {}, tune: {search: none}, train: {}}
  per_frame: {prepare: {}, tune: {search: none}, train: {}}

  base:
    prepare: {}
    tune: &search
      search: grid
      override: {steps: 150, reports: 1}
      space:
        class_weight: [1, 10]
        learning_rate: [0.002, 0.006]
    train: {reports: 1}

  time_encoded:
    prepare: {}
    tune: *search
    train: {reports: 1}

  scoring: {}
  batch: {}
