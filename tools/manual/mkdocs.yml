# build_site.py adds the pages and the navigation.
site_name: yoke
strict: true
use_directory_urls: false # So that the links work on disk.
validation:
  absolute_links: warn
  anchors: warn
  unrecognized_links: warn
theme:
  name: readthedocs
  custom_dir: theme
  highlightjs: false # It would come from the network.
  navigation_depth: 3
  search_index_only: true
extra_css: [manual.css]
plugins:
  - search:
      indexing: full
markdown_extensions:
  - attr_list
  - codehilite:
      guess_lang: false
      noclasses: true
  - toc:
      permalink: "#"
