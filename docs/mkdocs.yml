site_name: robustly
docs_dir: pages
site_dir: ../site
theme:
  name: readthedocs
  highlightjs: false
validation:
  anchors: warn
  omitted_files: warn
nav:
  - index.md
  - choosing.md
  - tables.md
  - rolling.md
  - pairs.md
  - time-series.md
  - images.md
  - frames.md
  - large-data.md
  - monitoring.md
  - benchmarking.md
  - regression.md
  - pipelines.md
  - migrating.md
  - upgrading.md
  - performance.md
  - runtime.md
  - reference.md
  - architecture.md
  - contributing.md
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [../src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            heading_level: 3
            inherited_members: true
            filters: ["!^_"]
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
