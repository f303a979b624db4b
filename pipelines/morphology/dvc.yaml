# Rebuilds every figure in docs/morphology.md from public data.
stages:
  fetch:
    cmd: mitoflow data fetch kothapalli usiigaci deepcell cetres scratch hacat
    outs:
      - raw: {cache: false, persist: true}

  resolve:
    cmd: mitoflow resolve
    always_changed: true
    outs:
      - artifacts/resolved: {cache: false}

  validate:
    cmd: mitoflow validate morphology
    deps:
      - raw
      - artifacts/resolved/morphology/validate.json
    outs:
      - artifacts/morphology/manifest: {cache: false}

  fit:
    foreach: ${pipeline.methods}
    do:
      cmd:
        - mitoflow prepare morphology --method ${key}
        - mitoflow tune morphology --method ${key}
        - mitoflow train morphology --method ${key}
        - mitoflow evaluate morphology --method ${key}
      deps:
        - artifacts/morphology/manifest
        - artifacts/resolved/morphology/${key}/prepare.json
        - artifacts/resolved/morphology/${key}/tune.json
        - artifacts/resolved/morphology/${key}/train.json
        - artifacts/resolved/morphology/${key}/evaluate.json
      outs:
        - artifacts/morphology/${key}: {cache: false}

  compare:
    cmd: mitoflow compare morphology
    deps:
      - artifacts/morphology/manifest
      - artifacts/resolved/morphology/voting/train.json
    params:
      - morphology.compare
    outs:
      - artifacts/morphology/comparison: {cache: false}

  outliner:
    cmd: cd ../.. && python -m pipelines.morphology.outliner
    deps:
      - raw
      - outliner.py
      - self_training.py
    outs:
      - artifacts/outliner: {cache: false}

  collect:
    cmd: cd ../.. && python -m pipelines.morphology.collect
    deps:
      - collect.py
      - artifacts/morphology/voting
      - artifacts/morphology/comparison
      - artifacts/outliner
      - frequencies.py
      - outlines.py
      - artifacts/resolved/morphology/voting/batch.json
    outs:
      - model: {cache: false}
    metrics:
      - results.json: {cache: false}
