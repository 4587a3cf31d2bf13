# The page's markup, style and scripts, compiled into the program. Included by the Makefile.
PAGE_SOURCES := $(addprefix $(srcdir)/cli/page/,page.css body.html words.js elements.js summary.js flame.js plot.js \
    timeline.js cores.js tables.js main.js)

CLI += cli/page/template.o
psprofile: cli/page/template.o

cli/page/template.o: $(srcdir)/cli/page/embed $(PAGE_SOURCES) $(srcdir)/cli/page/page.mk Makefile
	@mkdir -p $(@D)
	bash $< $(PAGE_SOURCES) >$@.source
	$(CC) $(CFLAGS) -fPIC -x c -c -o $@ $@.source; status=$$?; rm $@.source; exit $$status
