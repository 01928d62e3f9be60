CREATE DATABASE shop CHARACTER SET utf8mb4;
USE shop;

CREATE TABLE products (id INT PRIMARY KEY, name VARCHAR(40), stock INT NOT NULL, picture BLOB);
CREATE TABLE orders (
    id INT AUTO_INCREMENT PRIMARY KEY,
    product INT NOT NULL,
    delivery VARCHAR(10),
    reference CHAR(12),
    KEY (product)
);
-- No server encrypts this one, and the report says so.
CREATE TABLE countries (code CHAR(2) PRIMARY KEY, name VARCHAR(40)) ENGINE = MyISAM;

CREATE VIEW scarce AS SELECT id, name FROM products WHERE stock < 10;

DELIMITER //
CREATE TRIGGER take_from_stock AFTER INSERT ON orders FOR EACH ROW
BEGIN
    UPDATE products SET stock = stock - 1 WHERE id = NEW.product;
END//

CREATE FUNCTION stock_of(wanted INT) RETURNS INT
BEGIN
    RETURN (SELECT stock FROM products WHERE id = wanted);
END//

CREATE PROCEDURE product_page(wanted INT)
BEGIN
    SELECT name, stock_of(id) FROM products WHERE id = wanted;
    SELECT id, delivery FROM orders WHERE product = wanted ORDER BY id DESC LIMIT 5;
END//
DELIMITER ;

INSERT INTO countries VALUES ('CI', 'Côte d''Ivoire'), ('JP', '日本');
INSERT INTO products
WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 200)
SELECT n, CONCAT('product ', n), n, X'000D0A1A275CFF' FROM numbers;
