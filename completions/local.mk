# The manual and the shell completions. All follow a renamed program, as with --program-suffix.
dist_man_MANS = doc/tcptrace.1

bashcompletiondir = $(datadir)/bash-completion/completions
zshcompletiondir = $(datadir)/zsh/site-functions
installed_name = $(shell echo tcptrace | sed '$(transform)')
bash_completion = $(DESTDIR)$(bashcompletiondir)/$(installed_name)
zsh_completion = $(DESTDIR)$(zshcompletiondir)/_$(installed_name)
rename_completion = sed -E '/^(complete|.compdef) /s/ tcptrace$$/ $(installed_name)/'

install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(bashcompletiondir)' '$(DESTDIR)$(zshcompletiondir)'
	$(rename_completion) $(srcdir)/completions/tcptrace.bash >'$(bash_completion)'
	$(rename_completion) $(srcdir)/completions/tcptrace.zsh >'$(zsh_completion)'
	chmod 644 '$(bash_completion)' '$(zsh_completion)'

uninstall-local:
	rm -f '$(bash_completion)' '$(zsh_completion)'

EXTRA_DIST += completions/tcptrace.bash completions/tcptrace.zsh
