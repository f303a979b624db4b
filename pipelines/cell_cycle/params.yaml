pipeline:
  data: raw
  assays: [cell_cycle]
  methods:
    slim: {assay: cell_cycle, method: slim}
    cnn: {assay: cell_cycle, method: cnn}

cell_cycle:
  data:
    datasets: [jurkat]
    # The dataset's authors gated its classes on DNA, so no model sees that channel.
    marker: Ch4
    classes:
      G1/S: [G1, S_phase]
      G2: [G2]

  slim: {prepare: {}, tune: {search: none}, train: {}}

  cnn:
    prepare: {}
    tune:
      search: bayesian
      trials: 10
      early_stopping: false  # the variants are compared by trials of one length
      override: {steps: 200, reports: 4}
      space:
        depth: {low: 0, high: 6, integer: true}
        kernels: {low: 2, high: 50, integer: true, log: true}
        dropout: {low: 0, high: 0.9}
        batch: {low: 4, high: 100, integer: true}
      variants:
        - channels: [Ch3]
        - channels: [Ch6]
        - channels: [Ch3, Ch6]
        - {channels: [Ch3, Ch6], filled: true}
    train: {steps: 1200, most_megabytes: 250}

  scoring: {}
  batch: {}
