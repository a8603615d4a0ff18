-- Loads, indexes, joins, updates and deletes. SIZE is the number of orders.
CREATE TABLE customer(id INTEGER PRIMARY KEY, name TEXT UNIQUE, region INTEGER);
CREATE TABLE purchase(id INTEGER PRIMARY KEY, customer INTEGER, cents INTEGER, note TEXT);
BEGIN;
INSERT INTO customer
SELECT value, printf('customer %x', value * 7919 % 100003), value % 12
FROM generate_series(1, SIZE / 10);
INSERT INTO purchase
SELECT value, 1 + value * 31 % (SIZE / 10), value * 7907 % 20000, 'item ' || (value * 13 % 997)
FROM generate_series(1, SIZE);
COMMIT;
CREATE INDEX by_customer ON purchase(customer, cents);
SELECT region, count(*), sum(cents), max(note)
FROM purchase JOIN customer ON customer.id = purchase.customer GROUP BY region;
SELECT name, (SELECT sum(cents) FROM purchase WHERE customer = customer.id) AS total
FROM customer ORDER BY total DESC, name LIMIT 5;
UPDATE purchase SET cents = cents * 9 / 10, note = upper(note) WHERE note LIKE '%7';
DELETE FROM purchase WHERE cents < 2000;
SELECT count(DISTINCT note), avg(cents) FROM purchase;
