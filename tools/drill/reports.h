#pragma once

#include <string>

#include "tools/drill/results.h"
#include "tools/report/markup.h"

// Formats results as reports. Either list may be empty.
namespace precog::drill {

std::string as_text(const Results& contest, const Results& sweep);
std::string as_markdown(const Results& contest, const Results& sweep);
std::string as_html(const Results& contest, const Results& sweep);

// Wasted waiting against needless diversion: the sweep's, or without one the contest's.
report::Markup tradeoff_chart(const Results& contest, const Results& sweep);

}  // namespace precog::drill
