# Compares the four methods of docs/mitosis.md, each trained on `h2b-crops` alone.
stages:
  fetch:
    cmd: mitoflow data fetch h2b-crops
    outs:
      - raw: {cache: false, persist: true}

  resolve:
    cmd: mitoflow resolve
    always_changed: true
    outs:
      - artifacts/resolved: {cache: false}

  validate:
    cmd: mitoflow validate mitosis
    deps:
      - raw
      - artifacts/resolved/mitosis/validate.json
    outs:
      - artifacts/mitosis/manifest: {cache: false}

  fit:
    foreach: ${pipeline.methods}
    do:
      cmd:
        - mitoflow prepare mitosis --method ${key}
        - mitoflow tune mitosis --method ${key}
        - mitoflow train mitosis --method ${key}
        - mitoflow evaluate mitosis --method ${key}
      deps:
        - artifacts/mitosis/manifest
        - artifacts/resolved/mitosis/${key}/prepare.json
        - artifacts/resolved/mitosis/${key}/tune.json
        - artifacts/resolved/mitosis/${key}/train.json
        - artifacts/resolved/mitosis/${key}/evaluate.json
      outs:
        - artifacts/mitosis/${key}: {cache: false}

  collect:
    cmd: cd ../.. && python -m pipelines.mitosis_methods.collect
    deps:
      - collect.py
      - artifacts/mitosis/graph
      - artifacts/mitosis/per_frame
      - artifacts/mitosis/base
      - artifacts/mitosis/time_encoded
      - artifacts/resolved/mitosis/graph/batch.json
    outs:
      - model: {cache: false}
    metrics:
      - results.json: {cache: false}
