#pragma once

#include <string>

#include "tools/drill/results.h"
#include "tools/report/markup.h"

// Formats results as reports. Either list may be empty.
namespace precog::drill {

std::string as_text(const Results& contest, const Results& sweep);
std::string as_markdown(const Results& contest, const Results& sweep);
std::string as_html(const Results& contest, const Results& sweep);

// Charts wasted waiting against needless diversion, from the sweep, or else from the contest.
report::Markup tradeoff_chart(const Results& contest, const Results& sweep);

}  // namespace precog::drill
