/* What llc compiles, once for each NAME: loops, branches, a switch, floats and calls. */
#include <stdlib.h>
#include <string.h>

struct entry {
	const char *key;
	double weight;
	struct entry *next;
};

double NAME(struct entry **table, unsigned buckets, const char *key, int action)
{
	unsigned hash = 5381;
	struct entry **link;
	double sum = 0;

	for (const char *c = key; *c; c++)
		hash = hash * 33 + (unsigned char)*c;
	for (link = &table[hash % buckets]; *link; link = &(*link)->next) {
		if (!strcmp((*link)->key, key))
			break;
		sum += (*link)->weight;
	}
	switch (action) {
	case 0:
		return *link ? (*link)->weight / (sum + 1) : -1;
	case 1:
		if (!*link && (*link = calloc(1, sizeof(**link))))
			(*link)->key = key;
		return sum;
	default:
		return hash >> 7;
	}
}
