#include "cli/top_screen.h"

#define NCURSES_NOMACROS
#include <fcntl.h>
#include <ncurses.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <termios.h>
#include <unistd.h>

#include "model/error.h"
#include "model/text.h"

#define FIRST_LINE 4
#define FOOTER_LINES 1
#define NAME_ROOM 28
#define ESCAPE 27
#define CONTROL(letter) ((letter) - '@')
#define KEYS "q quit  s sort  t threads  c tree  a totals  p pause  r reset  Enter drill  Esc back"
#define FEW_KEYS "q quit  s sort  t threads  c tree  a totals  p pause  r reset  Enter/Esc drill"

struct top_screen {
	SCREEN *terminal;
	int real_stderr, held;
	off_t held_read;

	long selected, first; /* indexes of lines */
	uint64_t identity;    /* of the selected line; 0 keeps the selection at its index */
	bool moved;	      /* until then the selection stays on the first line */
};

bool top_screen_check(GError **error)
{
	const char *type = g_getenv("TERM");

	if (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && type && *type &&
	    !g_str_equal(type, "dumb"))
		return true;
	return fail(error, ERROR_USAGE,
		    "top needs a terminal\n  `spent stat --interval 1s` gives the same as lines");
}

struct top_screen *top_screen_open(GError **error)
{
	SCREEN *terminal = newterm(NULL, stdout, stdin);
	struct termios modes;

	if (!terminal) {
		g_set_error(error, SPENT_ERROR, ERROR_USAGE,
			    "the terminal type '%s' is not known here\n  try TERM=xterm",
			    g_getenv("TERM"));
		return NULL;
	}
	struct top_screen *screen = g_new0(struct top_screen, 1);

	screen->terminal = terminal;
	screen->real_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3);
	screen->held = screen->real_stderr < 0 ? -1 : memfd_create("messages", MFD_CLOEXEC);
	dup2(screen->held, STDERR_FILENO);
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, TRUE);
	nodelay(stdscr, TRUE);
	set_escdelay(25);
	/* Ctrl-S would stop us in the middle of a write. */
	if (tcgetattr(STDOUT_FILENO, &modes) == 0) {
		modes.c_iflag &= ~IXON;
		tcsetattr(STDOUT_FILENO, TCSANOW, &modes);
	}
	return screen;
}

void top_screen_close(struct top_screen *screen)
{
	char block[4096];
	ssize_t size;

	endwin();
	delscreen(screen->terminal);
	dup2(screen->real_stderr, STDERR_FILENO);
	for (off_t at = 0; (size = pread(screen->held, block, sizeof(block), at)) > 0; at += size)
		fwrite(block, 1, size, stderr);
	close(screen->held);
	close(screen->real_stderr);
	g_free(screen);
}

char *top_screen_news(struct top_screen *screen)
{
	static const char prefix[] = "\nspent: ";
	char text[4096] = "\n";
	ssize_t size = pread(screen->held, text + 1, sizeof(text) - 2, screen->held_read);
	const char *newest = g_strrstr(text, prefix);

	screen->held_read += MAX(size, 0);
	if (!newest)
		return NULL;
	GString *message = g_string_new(newest + strlen(prefix));

	g_string_replace(message, "\n  ", "; ", 0);
	return g_strchomp(g_string_free(message, FALSE));
}

static long page_length(void)
{
	return MAX(LINES - FIRST_LINE - FOOTER_LINES, 1);
}

static long step_of(int key)
{
	switch (key) {
	case KEY_UP:
	case 'k':
		return -1;
	case KEY_DOWN:
	case 'j':
		return 1;
	case KEY_PPAGE:
		return -page_length();
	case KEY_NPAGE:
		return page_length();
	case KEY_HOME:
		return -G_MAXINT;
	case KEY_END:
		return G_MAXINT;
	default:
		return 0;
	}
}

int top_screen_key(struct top_screen *screen)
{
	int key = wgetch(stdscr);

	if (step_of(key)) {
		screen->selected = MAX(screen->selected + step_of(key), 0);
		screen->identity = 0;
		screen->moved = key != KEY_HOME;
		return TOP_KEY_REDRAW;
	}
	switch (key) {
	case ERR:
		return TOP_KEY_NONE;
	case '\n':
	case '\r':
	case KEY_ENTER:
		return TOP_KEY_DRILL;
	case ESCAPE:
	case KEY_BACKSPACE:
	case CONTROL('H'):
	case 0x7f:
		return TOP_KEY_BACK;
	case CONTROL('L'):
	case KEY_RESIZE:
		clearok(stdscr, TRUE);
		return TOP_KEY_REDRAW;
	default:
		return key;
	}
}

bool top_screen_is_ready(void)
{
	return poll(&(struct pollfd){ .fd = STDOUT_FILENO, .events = POLLOUT }, 1, 0) == 1;
}

/* Cuts the text at the edge, where ncurses would wrap it. */
static void put(int y, int x, attr_t style, const char *bytes)
{
	g_autofree char *text = text_printable(bytes);
	size_t room = less(COLS, x);

	if (g_utf8_strlen(text, -1) > (long)room)
		*g_utf8_offset_to_pointer(text, (long)room) = 0;
	while (text_width(text) > room)
		*g_utf8_prev_char(text + strlen(text)) = 0;
	wattrset(stdscr, (int)style);
	mvwaddstr(stdscr, y, x, text);
}

static void fill(int y, attr_t style)
{
	mvwhline(stdscr, y, 0, ' ' | style, COLS);
}

/* A narrow terminal loses columns from the right, but for the one that it is sorted by. */
static void choose_widths(const struct top_lines *lines, int *widths)
{
	int used = 0;

	for (enum top_column i = 0; i < TOP_COLUMNS; i++)
		used += widths[i] = !top_title(lines, i) ? 0 : i == TOP_CALLS ? 12 : 10;
	for (enum top_column i = TOP_COLUMNS - 1; i > 0 && used + NAME_ROOM > COLS; i--) {
		if (!top_sorts_by(lines, i)) {
			used -= widths[i];
			widths[i] = 0;
		}
	}
}

static void draw_titles(const struct top_lines *lines, const int *widths)
{
	int x = 0;

	fill(FIRST_LINE - 1, A_REVERSE);
	for (enum top_column i = 0; i < TOP_COLUMNS; x += widths[i++]) {
		if (!widths[i])
			continue;
		const char *title = top_title(lines, i);

		put(FIRST_LINE - 1, x + widths[i] - (int)strlen(title),
		    A_REVERSE | (top_sorts_by(lines, i) ? A_BOLD | A_UNDERLINE : 0), title);
	}
	put(FIRST_LINE - 1, x + 2, A_REVERSE,
	    lines->choices.view == TOP_TREE ? "CALL TREE" : "REGION");
}

static void draw_line(int y, const struct top_lines *lines, const struct top_line *line,
		      const int *widths, bool selected)
{
	g_autoptr(GString) text = g_string_new(NULL);
	attr_t style = (selected ? A_REVERSE : 0) | (line->thread ? A_BOLD : 0);

	for (enum top_column i = 0; !line->thread && i < TOP_COLUMNS; i++) {
		if (!widths[i])
			continue;
		g_autofree char *cell = top_cell(lines, line, i);

		g_string_append_printf(text, " %*s%s", (int)less(widths[i] - 1, text_width(cell)),
				       "", cell);
	}
	g_string_append(text, line->thread ? " " : "  ");
	g_autofree char *name = top_name(line, less(COLS, text_width(text->str)));

	g_string_append(text, name);
	text->str[0] = selected ? '>' : ' ';
	fill(y, style);
	put(y, 0, style, text->str);
}

static void settle_selection(struct top_screen *screen, const struct top_lines *lines)
{
	long count = lines->lines->len;

	for (long i = 0; screen->moved && screen->identity && i < count; i++) {
		if (top_line_at(lines, i)->identity == screen->identity)
			screen->selected = i;
	}
	screen->selected = MIN(screen->selected, MAX(count - 1, 0));
	screen->first = MIN(screen->first, MAX(count - page_length(), 0));
	screen->first =
		CLAMP(screen->first, screen->selected - page_length() + 1, screen->selected);
	if (count)
		screen->identity = top_line_at(lines, screen->selected)->identity;
}

static void draw_table(struct top_screen *screen, const struct top_lines *lines)
{
	int widths[TOP_COLUMNS];

	settle_selection(screen, lines);
	choose_widths(lines, widths);
	draw_titles(lines, widths);
	if (!lines->lines->len)
		put(FIRST_LINE, 1, 0, "No calls were seen.");
	for (long i = screen->first; i < MIN(screen->first + page_length(), lines->lines->len); i++)
		draw_line(FIRST_LINE + (int)(i - screen->first), lines, top_line_at(lines, i),
			  widths, i == screen->selected);
}

void top_screen_draw(struct top_screen *screen, const struct top_heading *heading,
		     const struct top_lines *lines, bool afresh)
{
	g_autofree char *message = text_fit(heading->message, COLS);

	werase(stdscr);
	put(0, 0, A_BOLD, heading->title);
	put(1, 0, heading->alarming ? A_STANDOUT : 0, heading->numbers);
	put(2, 0, 0, message);
	if (lines)
		draw_table(screen, lines);
	else
		screen->selected = screen->moved = false;
	fill(LINES - 1, 0);
	put(LINES - 1, 0, A_DIM, COLS >= (int)sizeof(KEYS) ? KEYS : FEW_KEYS);
	if (afresh)
		redrawwin(stdscr);
	wrefresh(stdscr);
}

const struct top_line *top_screen_selected(const struct top_screen *screen,
					   const struct top_lines *lines)
{
	if (!lines->lines || !lines->lines->len)
		return NULL;
	return top_line_at(lines, MIN(screen->selected, lines->lines->len - 1));
}
