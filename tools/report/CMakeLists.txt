# Tables, SVG charts and self-contained HTML pages, with no script and nothing to fetch.
precog_component(report
  chart.cc
  markup.cc
  page.cc
  table.cc)
