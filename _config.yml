title: "Padwise: batching variable-length data"
author: the padwise authors
copyright: "2026"
logo: book/static/mark.svg
only_build_toc_files: true
# only_build_toc_files does not reach hidden folders such as .venv.
exclude_patterns: [".*", "_build", "build", "my-workshop", "wheels", "**/.ipynb_checkpoints"]

execute:
  execute_notebooks: "off" # the site shows stored outputs, and nbval proves them

html:
  favicon: book/static/mark.svg

sphinx:
  local_extensions:
    site_extension: tools
  config:
    html_title: Padwise
    html_context: {default_mode: auto} # left unset, the theme logs an error
    templates_path: [tools/templates]
    html_static_path: [book/static]
    html_css_files: [book.css]
    html_js_files: [search-box.js]
    html_theme_options:
      # Without this the search box is doubled and the phone's menu button is dead.
      navbar_persistent: []
      home_page_in_toc: true
      logo: {text: Padwise}
    nb_ipywidgets_js: {} # these would load from a CDN
    myst_heading_anchors: 3
    copybutton_exclude: .gp, .go # a prompt, and what the code printed
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
