title: "Padwise: batching variable-length data"
author: the padwise authors
copyright: "2026"
only_build_toc_files: true
# only_build_toc_files does not reach hidden folders such as .venv.
exclude_patterns: [".*", "_build", "build", "my-workshop", "wheels", "**/.ipynb_checkpoints"]

execute:
  execute_notebooks: "off" # the site shows stored outputs, and nbval proves them

sphinx:
  local_extensions:
    site_extension: tools
  config:
    # Jupyter Book's own list has a theme and widgets that the site does not use.
    extensions:
      - myst_nb
      - jupyter_book
      - sphinx_comments # does nothing, but Jupyter Book sets its option
      - sphinx_external_toc
      - site_extension
    html_theme: padwise # tools/theme
    html_theme_options: {}
    html_title: Padwise
    html_use_index: false
    html_domain_indices: false
    html_static_path: [book/static]
    html_css_files: [frame.css, text.css, code.css, pages.css]
    html_js_files: [site.js]
    nb_ipywidgets_js: {} # these would load from a CDN
    myst_heading_anchors: 3
