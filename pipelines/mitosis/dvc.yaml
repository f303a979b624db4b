# Rebuilds the shipped weights, and their figures in docs/mitosis.md, from public data.
stages:
  fetch:
    cmd:
      - >-
        mitoflow data fetch mitocheck mnfinder bbbc039 dsb2018
        hacat mitocheck-movie h2b-crops h2b-movie boyd
      - cd ../.. && python -m pipelines.mitosis.assemble
    deps:
      - assemble.py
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
    cmd:
      - mitoflow prepare mitosis
      - mitoflow tune mitosis
      - mitoflow train mitosis
      - mitoflow evaluate mitosis
    deps:
      - artifacts/mitosis/manifest
      - artifacts/resolved/mitosis/graph/prepare.json
      - artifacts/resolved/mitosis/graph/tune.json
      - artifacts/resolved/mitosis/graph/train.json
      - artifacts/resolved/mitosis/graph/evaluate.json
    outs:
      - artifacts/mitosis/graph: {cache: false}

  collect:
    cmd: cd ../.. && python -m pipelines.mitosis.collect
    deps:
      - collect.py
      - movies.py
      - stills.py
      - ../hacat.py
      - artifacts/mitosis/graph
      - artifacts/resolved/mitosis/graph/batch.json
    outs:
      - model: {cache: false}
    metrics:
      - results.json: {cache: false}
