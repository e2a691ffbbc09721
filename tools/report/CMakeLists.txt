# Tables, charts and pages that stand alone: no script, and nothing to fetch.
precog_component(report
  chart.cc
  markup.cc
  page.cc
  table.cc)
