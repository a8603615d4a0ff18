/* Usage: table PAIRS REGIONS. Starts and stops regions of a table in turn, inside an outer one. */
#include <stdlib.h>

#include <spent/spent.h>

#include "../../../tests/programs/target.h"

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	uint64_t pairs = strtoull(argv[1], NULL, 10), time = 0;
	uint32_t regions = (uint32_t)strtoul(argv[2], NULL, 10), id = 0;
	struct spent_table *table = spent_table_create();
	bool well = true;

	for (uint32_t line = 0; line <= regions; line++)
		spent_table_region(table, "region", __FILE__, line);
	spent_table_start(table, regions, time, NULL);
	uint64_t start = now_ns();

	for (uint64_t i = 0; i < pairs; i++) {
		well &= spent_table_start(table, id, time += 7, NULL);
		well &= spent_table_stop(table, id, time += 100 + i % 64, NULL);
		id = id + 1 == regions ? 0 : id + 1;
	}
	measured("pairs", now_ns() - start);
	spent_table_free(table);
	return !well;
}
