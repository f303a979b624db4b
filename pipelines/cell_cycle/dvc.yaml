# Rebuilds every figure in docs/cell_cycle.md from public data.
stages:
  fetch:
    cmd: mitoflow data fetch jurkat hacat
    outs:
      - raw: {cache: false, persist: true}

  resolve:
    cmd: mitoflow resolve
    always_changed: true
    outs:
      - artifacts/resolved: {cache: false}

  validate:
    cmd: mitoflow validate cell_cycle
    deps:
      - raw
      - artifacts/resolved/cell_cycle/validate.json
    outs:
      - artifacts/cell_cycle/manifest: {cache: false}

  fit:
    foreach: ${pipeline.methods}
    do:
      cmd:
        - mitoflow prepare cell_cycle --method ${key}
        - mitoflow tune cell_cycle --method ${key}
        - mitoflow train cell_cycle --method ${key}
        - mitoflow evaluate cell_cycle --method ${key}
      deps:
        - artifacts/cell_cycle/manifest
        - artifacts/resolved/cell_cycle/${key}/prepare.json
        - artifacts/resolved/cell_cycle/${key}/tune.json
        - artifacts/resolved/cell_cycle/${key}/train.json
        - artifacts/resolved/cell_cycle/${key}/evaluate.json
      outs:
        - artifacts/cell_cycle/${key}: {cache: false}

  collect:
    cmd: cd ../.. && python -m pipelines.cell_cycle.collect
    deps:
      - collect.py
      - cue.py
      - fields.py
      - frequencies.py
      - images.py
      - artifacts/cell_cycle/slim
      - artifacts/cell_cycle/cnn
      - artifacts/resolved/cell_cycle/slim/batch.json
    outs:
      - model: {cache: false}
    metrics:
      - results.json: {cache: false}
