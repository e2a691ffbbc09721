#include "tools/report/page.h"

#include <format>

namespace precog::report {
namespace {

constexpr std::string_view style = R"(
body { font: 15px/1.5 system-ui, sans-serif; color: #1f2328; background: #fff;
       max-width: 1040px; margin: 2rem auto; padding: 0 1rem; }
h2 { margin: 2.5rem 0 .3rem; border-bottom: 1px solid #d0d7de; }
p { margin: .4rem 0 .8rem; }
svg { display: block; max-width: 100%; height: auto; margin: .8rem 0; }
.wide { overflow-x: auto; }
table { border-collapse: collapse; font-size: 13px; margin: .6rem 0; }
th, td { padding: .2rem .6rem; text-align: left; border-bottom: 1px solid #eaeef2; }
th { vertical-align: bottom; }
.figure { text-align: right; font-variant-numeric: tabular-nums; }
)";

}  // namespace

Page::Page(std::string_view title)
    : source_{std::format(R"(<!doctype html>
<html lang=en>
<meta charset=utf-8>
<meta name=viewport content="width=device-width">
<title>{0}</title>
<style>{1}</style>
<h1>{0}</h1>
)",
                          html_escaped(title), style)} {}

void Page::heading(std::string_view text) { source_ += "<h2>" + html_escaped(text) + "</h2>\n"; }

void Page::paragraph(std::string_view text) { source_ += "<p>" + html_escaped(text) + "</p>\n"; }

}  // namespace precog::report
