-- param product: int(1, 200)
-- param delivery: choice('post', 'courier')
-- param reference: text(12)

-- weight: 6
CALL product_page(:product);

-- weight: 2
SELECT COUNT(*) FROM scarce;

SELECT name FROM countries WHERE code = 'JP';

BEGIN;
SELECT stock FROM products WHERE id = :product FOR UPDATE;
INSERT INTO orders (product, delivery, reference) VALUES (:product, :delivery, :reference);
COMMIT;
