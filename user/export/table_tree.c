/* The call tree as a table. With a row limit it shows the heaviest paths, wherever they are. */
#include "export/grid.h"
#include "export/labels.h"
#include "model/units.h"

/* Deeper lines show their depth as a number, so that recursion cannot push names off the page. */
#define MAX_INDENT 16
/* A tree spends lines on the way to what matters, so it gets more of them than a flat table. */
#define LINES_PER_ROW 2

struct branch {
	uint32_t first_child, next_sibling;
};

struct walk {
	const struct profile *profile;
	const GArray *labels;
	struct branch *branches;
	struct grid *grid;
	double total;
	GString *stems; /* for each level above: whether a later sibling follows */
};

static const struct node *node_at(const struct profile *profile, uint32_t index)
{
	return &g_array_index(profile->tree, struct node, index);
}

/* A parent is at least as heavy as its child and has a lower index, so it always sorts first. */
static int compare_nodes(const void *left, const void *right, void *profile)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	uint64_t first = node_at(profile, a)->estimated_inclusive_ns;
	uint64_t second = node_at(profile, b)->estimated_inclusive_ns;

	if (first != second)
		return first > second ? -1 : 1;
	return (a > b) - (a < b);
}

/* Links the `shown` heaviest nodes, heaviest first, and returns the first root. */
static uint32_t link_nodes(const struct profile *profile, struct branch *branches, size_t shown)
{
	uint32_t count = profile->tree->len, first_root = NO_NODE;
	g_autoptr(GArray) order = g_array_sized_new(FALSE, FALSE, sizeof(uint32_t), count);

	for (uint32_t i = 0; i < count; i++) {
		branches[i] = (struct branch){ NO_NODE, NO_NODE };
		g_array_append_val(order, i);
	}
	g_array_sort_with_data(order, compare_nodes, (void *)profile);
	while (shown-- > 0) {
		uint32_t index = g_array_index(order, uint32_t, shown);
		uint32_t parent = node_at(profile, index)->parent;
		uint32_t *first = parent == NO_NODE ? &first_root : &branches[parent].first_child;

		branches[index].next_sibling = *first;
		*first = index;
	}
	return first_root;
}

static char *indent_of(const struct walk *walk, bool last)
{
	size_t depth = walk->stems->len;
	GString *indent = g_string_new(NULL);

	for (size_t level = 1; level < MIN(depth, MAX_INDENT); level++)
		g_string_append(indent, walk->stems->str[level] == 'y' ? "│ " : "  ");
	if (depth > MAX_INDENT)
		g_string_append_printf(indent, "[%zu] ", depth);
	else if (depth)
		g_string_append(indent, last ? "└ " : "├ ");
	return g_string_free(indent, FALSE);
}

static void time_cell(struct grid *grid, bool timed, uint64_t ns, uint64_t seen_ns)
{
	g_autofree char *text =
		g_strconcat(ns != seen_ns ? "~" : "", format_duration(ns).text, NULL);

	grid_cell(grid, timed ? text : "-", ns != seen_ns ? "yellow" : NULL);
}

static char *marks_of(const struct node *node, bool sampled)
{
	if (!node->unmeasured)
		return g_strdup(sampled ? "(calls seen)" : "");
	return g_strdup_printf("(%s%s unmeasured)", sampled ? "calls seen, " : "",
			       format_count(node->unmeasured).text);
}

static void add_node(const struct walk *walk, uint32_t index)
{
	const struct node *node = node_at(walk->profile, index);
	const struct region *region = profile_region(walk->profile, node->region_id);
	g_autofree char *indent = indent_of(walk, walk->branches[index].next_sibling == NO_NODE);
	double share = walk->total > 0 ? (double)node->estimated_inclusive_ns / walk->total : 0;
	bool timed = !region->counted_only;
	const struct region_label *label = label_at(walk->labels, node->region_id);
	g_autofree char *marks = marks_of(node, label->row && row_is_sampled(label->row));

	grid_line(walk->grid, indent, label->text, marks);
	grid_cell(walk->grid, format_count(node->calls).text, NULL);
	time_cell(walk->grid, timed, node->estimated_inclusive_ns, node->net_inclusive_ns);
	time_cell(walk->grid, timed, node->estimated_exclusive_ns, node->net_exclusive_ns);
	grid_cell(walk->grid, timed ? format_percent(share).text : "-", NULL);
}

static uint32_t next_node(const struct walk *walk, uint32_t index)
{
	const struct branch *branches = walk->branches;

	if (branches[index].first_child != NO_NODE) {
		g_string_append_c(walk->stems, branches[index].next_sibling != NO_NODE ? 'y' : 'n');
		return branches[index].first_child;
	}
	while (branches[index].next_sibling == NO_NODE && walk->stems->len) {
		index = node_at(walk->profile, index)->parent;
		g_string_truncate(walk->stems, walk->stems->len - 1);
	}
	return branches[index].next_sibling;
}

void table_write_tree(FILE *out, const struct profile *profile, const struct table_options *options)
{
	size_t count = profile->tree->len;
	size_t shown = options->limit ? MIN(count, options->limit * LINES_PER_ROW) : count;
	g_autofree struct branch *branches = g_new0(struct branch, count + 1);
	g_autoptr(GString) stems = g_string_new(NULL);
	g_autoptr(GArray) labels = region_labels(profile);
	struct walk walk = {
		profile, labels, branches, grid_create(options, "CALL TREE"), 0, stems
	};

	for (uint32_t i = 0; i < count; i++)
		walk.total += (double)node_at(profile, i)->estimated_exclusive_ns;
	grid_column(walk.grid, "CALLS");
	grid_column(walk.grid, "INCLUSIVE");
	grid_column(walk.grid, "EXCLUSIVE");
	grid_column(walk.grid, "SHARE");
	for (uint32_t i = link_nodes(profile, branches, shown); i != NO_NODE;
	     i = next_node(&walk, i))
		add_node(&walk, i);
	grid_write(walk.grid, out);
	if (shown < count)
		fprintf(out, "... and %s lighter paths; --limit 0 shows all\n",
			format_count(count - shown).text);
}
