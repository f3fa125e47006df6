site_name: reidkit
theme: readthedocs
validation:
  anchors: warn
  omitted_files: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options: {show_root_heading: true, show_source: false, heading_level: 3}
nav:
  - Getting started: index.md
  - Guides:
      - Your own data: own-data.md
      - Deployment: deployment.md
      - Training and testing: training.md
      - Benchmarks' data: datasets.md
      - Configs: configs.md
      - Several processes: distributed.md
      - Plugins: plugins.md
      - Clustering and scoring: clustering-and-scoring.md
  - Methods:
      - The best recipe: methods/best.md
      - Camera bias: methods/cameras.md
      - HCT: methods/hct.md
      - Cluster Contrast: methods/cluster-contrast.md
      - SpCL: methods/spcl.md
      - MMT: methods/mmt.md
      - CCL + PDA + FA: methods/ccl.md
      - MFMCL: methods/mfmcl.md
      - ADCA: methods/adca.md
      - PGM: methods/pgm.md
      - Supervised: methods/supervised.md
  - Reference:
      - Results: results.md
      - Performance: performance.md
      - Python API: api.md
      - Architecture: architecture.md
      - Contributing: contributing.md
