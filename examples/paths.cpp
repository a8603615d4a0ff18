// Usage: paths FILE
// Prints the call paths of a recording or a summary with their counts, by a writer of its own.
#include <iostream>
#include <memory>
#include <string>

#include <spent/spent.h>

static bool write_node(void *data, const spent_node *node)
{
	std::ostream &out = *static_cast<std::ostream *>(data);
	std::string path = node->region->name;

	for (const spent_node *up = node->parent; up; up = up->parent)
		path.insert(0, std::string(up->region->name) + " > ");
	return static_cast<bool>(out << path << ": " << node->calls << '\n');
}

int main(int argc, char **argv)
{
	if (argc != 2) {
		std::cerr << "Usage: paths FILE\n";
		return 2;
	}
	spent_error *error = nullptr;
	std::unique_ptr<spent_profile, decltype(&spent_profile_free)> profile(
		spent_read(argv[1], nullptr, &error), spent_profile_free);
	spent_writer writer{};

	writer.size = sizeof(writer);
	writer.data = &std::cout;
	writer.node = write_node;
	if (profile && spent_profile_write(profile.get(), &writer, &error))
		return 0;
	std::cerr << "paths: " << error->message << '\n';
	spent_error_free(error);
	return 1;
}
