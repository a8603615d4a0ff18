// C++ names, classes with virtual functions, and places where exceptions land.
#include <stdexcept>
#include <string>

#include "target.h"

namespace geo
{
struct Shape {
	virtual ~Shape() = default;
	virtual int area() const = 0;
	int sides = 0;
};

struct Square : Shape {
	TRACED int area() const override
	{
		return 4 + sides;
	}
};

struct Tile : Square {
};

struct Tagged {
	virtual int tag()
	{
		return 1;
	}
};

struct Circle : Shape, Tagged {
	TRACED int area() const override
	{
		return 3 - sides;
	}
};

struct Grid {
	TRACED int operator[](int index) const
	{
		return index + 1;
	}
	TRACED int operator*() const
	{
		return 2;
	}
	TRACED int operator<<(int shift) const
	{
		return 1 << shift;
	}
};

TRACED int measure(char *text)
{
	return text[0];
}

TRACED int measure(const char *text)
{
	return text[1];
}

TRACED int measure(const Shape &shape)
{
	return shape.area() + 1;
}

template <typename T> TRACED T twice(T value)
{
	return value + value;
}

TRACED std::string label(int number)
{
	if (number < 0)
		throw std::invalid_argument("negative");
	return std::to_string(number);
}
} // namespace geo

extern "C" TRACED int catches(int number)
{
	try {
		return static_cast<int>(geo::label(number).size());
	} catch (const std::exception &) {
		return -1;
	}
}

int main()
{
	geo::Square square;
	geo::Tile tile;
	geo::Circle circle;
	geo::Grid grid;
	char text[] = "ab";
	long total = 0;

	gate();
	for (int i = 0; i < 3; i++)
		total += geo::measure(square) + geo::measure(text);
	for (int i = 0; i < 5; i++)
		total += geo::measure(tile) + geo::measure("cd");
	for (int i = 0; i < 7; i++)
		total += geo::measure(circle) + grid[i] + *grid + (grid << i);
	for (int i = 0; i < 11; i++)
		total += geo::twice(i) + geo::twice(2L * i) + catches(i - 2);
	printf("%ld\n", total);
	return 0;
}
