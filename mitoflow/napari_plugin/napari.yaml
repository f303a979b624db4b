name: mitoflow
display_name: mitoflow
contributions:
  commands:
    - id: mitoflow.read
      title: Open a results folder
      python_name: mitoflow.napari_plugin.layers:reader_for
    - id: mitoflow.correct
      title: Correct results
      python_name: mitoflow.napari_plugin.panel:Panel
  readers:
    - command: mitoflow.read
      accepts_directories: true
      filename_patterns: ["run.json"]
  widgets:
    - command: mitoflow.correct
      display_name: Correct results
