/* What is the same on every page. `embed` makes it from the style, markup and scripts in this folder. */
#pragma once

extern const char page_head[]; /* up to the opening of the body */
extern const char page_body[];
