CREATE TABLE customer(id INTEGER PRIMARY KEY, name TEXT UNIQUE, region INT);
CREATE TABLE sale(id INTEGER PRIMARY KEY, customer INT, amount REAL, note TEXT);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i+1 FROM n WHERE i<8000)
INSERT INTO customer SELECT i, 'name'||(i*7919%100003), i%40 FROM n;
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i+1 FROM n WHERE i<60000)
INSERT INTO sale SELECT i, i*31%8000+1, i*17%1000/4.0, 'order '||(i*613%9973) FROM n;
CREATE INDEX by_customer ON sale(customer, amount);
SELECT region, avg(amount), max(note) FROM sale JOIN customer c ON c.id=customer GROUP BY region ORDER BY 2 LIMIT 3;
SELECT count(DISTINCT note) FROM sale WHERE note GLOB '*7*';
SELECT name FROM customer c WHERE (SELECT sum(amount) FROM sale WHERE customer=c.id)>1500 ORDER BY name LIMIT 3;
DELETE FROM sale WHERE id%5=0;
SELECT note, amount FROM sale ORDER BY note DESC, amount LIMIT 3 OFFSET 20000;
