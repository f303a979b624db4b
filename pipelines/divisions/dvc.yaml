# Trains the models, and rebuilds every figure in docs/divisions.md, from public data.
stages:
  fetch:
    cmd: mitoflow data fetch cetres hacat mda-colour scratch mnist
    outs:
      - raw: {cache: false, persist: true}

  resolve:
    cmd: mitoflow resolve
    always_changed: true
    outs:
      - artifacts/resolved: {cache: false}

  validate:
    cmd: mitoflow validate divisions
    deps:
      - raw
      - artifacts/resolved/divisions/validate.json
    outs:
      - artifacts/divisions/manifest: {cache: false}

  fit:
    foreach: ${pipeline.methods}
    do:
      cmd:
        - mitoflow prepare divisions --method ${key}
        - mitoflow tune divisions --method ${key}
        - mitoflow train divisions --method ${key}
        - mitoflow evaluate divisions --method ${key}
      deps:
        - artifacts/divisions/manifest
        - artifacts/resolved/divisions/${key}/prepare.json
        - artifacts/resolved/divisions/${key}/tune.json
        - artifacts/resolved/divisions/${key}/train.json
        - artifacts/resolved/divisions/${key}/evaluate.json
      outs:
        - artifacts/divisions/${key}: {cache: false}

  collect:
    cmd: cd ../.. && python -m pipelines.divisions.collect
    deps:
      - collect.py
      - other_movies.py
      - ../hacat.py
      - artifacts/divisions/sequence
      - artifacts/divisions/lenet
      - artifacts/divisions/svm
      - artifacts/resolved/divisions/sequence/batch.json
    outs:
      - model: {cache: false}
    metrics:
      - results.json: {cache: false}
