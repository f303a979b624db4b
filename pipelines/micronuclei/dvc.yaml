# Rebuilds the shipped weights and every figure in docs/micronuclei.md from public data.
stages:
  fetch:
    cmd: mitoflow data fetch mnfinder bbbc039 dsb2018 fast-mn mitocheck boyd coelho lincs ht29 jump
    outs:
      - raw: {cache: false, persist: true}

  resolve:
    cmd: mitoflow resolve
    always_changed: true
    outs:
      - artifacts/resolved: {cache: false}

  validate:
    cmd: mitoflow validate micronuclei
    deps:
      - raw
      - artifacts/resolved/micronuclei/validate.json
    outs:
      - artifacts/micronuclei/manifest: {cache: false}

  prepare:
    foreach: ${pipeline.methods}
    do:
      cmd: mitoflow prepare micronuclei --method ${key}
      deps:
        - artifacts/micronuclei/manifest/development.json
        - artifacts/resolved/micronuclei/${key}/prepare.json
      outs:
        - artifacts/micronuclei/${key}/patches: {cache: false}

  train:
    foreach: ${pipeline.methods}
    do:
      cmd:
        - mitoflow tune micronuclei --method ${key}
        - mitoflow train micronuclei --method ${key}
      deps:
        - artifacts/micronuclei/${key}/patches
        - artifacts/resolved/micronuclei/${key}/tune.json
        - artifacts/resolved/micronuclei/${key}/train.json
      outs:
        - artifacts/micronuclei/${key}/model: {cache: false}

  evaluate:
    foreach: ${pipeline.methods}
    do:
      cmd: mitoflow evaluate micronuclei --method ${key}
      deps:
        - artifacts/micronuclei/manifest/test.json
        - artifacts/micronuclei/${key}/model
        - artifacts/resolved/micronuclei/${key}/evaluate.json
      outs:
        - artifacts/micronuclei/${key}/metrics.json: {cache: false}

  screen:
    cmd: >-
      mitoflow count raw/micronuclei/lincs --out artifacts/lincs
      --model artifacts/micronuclei/segment/model
      --dna ch1 --cytoskeleton ch4 --plate-map plate_map.csv --control DMSO
    deps:
      - raw
      - plate_map.csv
      - artifacts/micronuclei/segment/model
      - artifacts/resolved/micronuclei/segment/batch.json
    outs:
      - artifacts/lincs: {cache: false}

  collect:
    cmd: cd ../.. && python -m pipelines.micronuclei.collect
    deps:
      - collect.py
      - arrest.py
      - checks.py
      - composition.py
      - audit.py
      - mixing.py
      - nuisances.py
      - paper_setting.py
      - robustness.py
      - simulation.py
      - artifacts/lincs
      - artifacts/micronuclei/segment/metrics.json
      - artifacts/micronuclei/clsa/metrics.json
      - artifacts/micronuclei/phenotype/metrics.json
    outs:
      - model: {cache: false}
    metrics:
      - results.json: {cache: false}
