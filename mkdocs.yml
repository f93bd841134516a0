site_name: relcon-dask
site_description: Clustering steered by an analyst's answers, on Dask and Zarr
use_directory_urls: false # so that site/index.html works with no server
hooks: [pipelines/mkdocs_hooks.py]
watch: [README.md, relcon_dask]

theme:
  name: material
  font: false
  features: [navigation.sections, navigation.footer, content.code.copy]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default }
    - { media: "(prefers-color-scheme: dark)", scheme: slate }

markdown_extensions:
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: { warn_unknown_params: false }
            filters: ["!^_"]
            members_order: source
            separate_signature: true
            show_root_heading: true
            show_root_full_path: false
            show_source: false

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

# Paths are from the repository's root: see the hooks.
nav:
  - Home: README.md
  - docs/install.md
  - Tutorials:
      - docs/tutorials/customers.md
      - docs/tutorials/texts.md
      - docs/tutorials/large-job.md
  - How to:
      - docs/page.md
      - docs/analyst.md
      - docs/team.md
      - docs/texts.md
      - docs/exports.md
      - docs/databases.md
      - docs/new-rows.md
      - docs/api.md
      - docs/clusters.md
      - deploy/README.md
  - Reference:
      - docs/inputs.md
      - docs/answers.md
      - docs/cli.md
      - docs/reference/command.md
      - docs/reference/python.md
      - storage/README.md
      - docs/glossary.md
  - Explanations:
      - docs/guided.md
      - docs/method.md
      - docs/quality.md
      - docs/studies.md
      - docs/data.md
      - docs/performance.md
  - The project:
      - CHANGELOG.md
      - CONTRIBUTING.md
      - docs/architecture.md
