// The report's style sheet.
#pragma once

namespace graft::cli {

inline constexpr const char* kReportStyle = R"(
:root { color-scheme: light dark; --ink: #1c2128; --soft: #59636e; --rule: #d8dee4; --paper: #fff;
  --whole: #1f6fb5; --winner: #c4500a; --stopped: #9aa4af; }
@media (prefers-color-scheme: dark) { :root { --ink: #e6edf3; --soft: #9ea8b3; --rule: #30363d; --paper: #0d1117;
  --whole: #58a6e8; --winner: #f0883e; --stopped: #6e7681; } }
body { font: 15px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--paper); max-width: 1040px;
  margin: 0 auto; padding: 16px 20px 48px; }
h1 { font-size: 24px; overflow-wrap: anywhere; }
h2 { font-size: 18px; margin: 36px 0 4px; }
p { color: var(--soft); margin: 4px 0 12px; overflow-wrap: anywhere; }
code { color: var(--ink); }
.pair { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 380px), 1fr)); gap: 8px 32px;
  align-items: start; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; width: 100%; font-size: 14px; font-variant-numeric: tabular-nums; }
th, td { text-align: left; padding: 3px 12px 3px 0; border-bottom: 1px solid var(--rule); white-space: nowrap; }
th { color: var(--soft); font-weight: 500; }
tr.winner { color: var(--winner); font-weight: 600; }
summary { cursor: pointer; }
figure { margin: 0; max-width: 560px; }
figcaption { font-weight: 600; }
svg text { font-size: 12px; fill: var(--soft); text-anchor: middle; }
svg text.y { text-anchor: end; dominant-baseline: middle; }
.grid { stroke: var(--rule); }
.whole { color: var(--whole); } .winner { color: var(--winner); } .stopped { color: var(--stopped); }
.guide { color: var(--soft); stroke-dasharray: 4 3; }
polyline { fill: none; stroke: currentColor; stroke-width: 1.2; }
polyline.whole, circle.whole { opacity: 0.75; }
polyline.winner, polyline:hover { stroke-width: 2.5; opacity: 1; }
circle { fill: currentColor; }
.legend span { margin-right: 12px; font-size: 13px; white-space: nowrap; }
.legend span::before { content: "\25CF\A0"; }
.legend span.guide::before { content: "- -\A0"; }
.bar { display: block; position: relative; width: 200px; height: 12px;
  background: linear-gradient(var(--soft), var(--soft)) center / 1px 100% no-repeat; }
.bar i { position: absolute; height: 100%; background: currentColor; }
)";

}  // namespace graft::cli
