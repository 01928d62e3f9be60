-- A connection that runs statements, as text or prepared, and discards their results.

local ffi = require("ffi")

-- sysbench 1.0 cannot read past a statement's first result, and every CALL has more than one. So sysbench connects,
-- and the queries go straight to its client library. labkit_connection has the first fields of its db_conn_t, in 1.0
-- and 1.1. labkit_bind is MYSQL_BIND, which MySQL's and MariaDB's libraries lay out alike.
ffi.cdef [[
typedef struct { int error, number; const char *state, *message; void *driver; void **mysql; } labkit_connection;
typedef struct {
   void *length, *is_null; const void *buffer; void *error, *row, *functions[3];
   unsigned long buffer_length, offset, length_value; unsigned int number, pack_length; int type; char flags[4];
   void *extension;
} labkit_bind;
int mysql_real_query(void *, const char *, unsigned long);
void *mysql_store_result(void *);
void mysql_free_result(void *);
int mysql_next_result(void *);
unsigned int mysql_errno(void *);
const char *mysql_error(void *);
const char *mysql_sqlstate(void *);
int64_t mysql_insert_id(void *);
int64_t mysql_stmt_insert_id(void *);
void *mysql_stmt_init(void *);
int mysql_stmt_prepare(void *, const char *, unsigned long);
unsigned long mysql_stmt_param_count(void *);
char mysql_stmt_bind_param(void *, labkit_bind *);
int mysql_stmt_execute(void *);
int mysql_stmt_store_result(void *);
char mysql_stmt_free_result(void *);
int mysql_stmt_next_result(void *);
char mysql_stmt_close(void *);
unsigned int mysql_stmt_errno(void *);
const char *mysql_stmt_error(void *);
const char *mysql_stmt_sqlstate(void *);
]]

local C = ffi.C
local TYPE_NULL, TYPE_LONGLONG, TYPE_DECIMAL, TYPE_BLOB, TYPE_STRING = 6, 8, 246, 252, 254
local ESCAPES = { ["0"] = "\0", b = "\b", n = "\n", r = "\r", t = "\t", Z = "\26", ["%"] = "\\%", _ = "\\_" }

local Client = {}
Client.__index = Client

-- `driver` is sysbench's.
function Client.connect(driver)
   local connection = driver:connect()
   local mysql = ffi.cast("labkit_connection *", connection).mysql[0]
   return setmetatable({ connection = connection, mysql = mysql, statements = {} }, Client)
end

local function build_failure(number, state, message)
   return { number = number, state = ffi.string(state), message = ffi.string(message) }
end

-- Runs `sql`. Returns nil, or a failure with the fields number, state and message.
function Client:run_text(sql)
   local mysql = self.mysql
   local status = C.mysql_real_query(mysql, sql, #sql) == 0 and 0 or 1
   while status == 0 do
      local result = C.mysql_store_result(mysql)
      if result ~= nil then
         C.mysql_free_result(result)
      elseif C.mysql_errno(mysql) ~= 0 then
         break
      end
      status = C.mysql_next_result(mysql)
   end
   if status >= 0 then return build_failure(C.mysql_errno(mysql), C.mysql_sqlstate(mysql), C.mysql_error(mysql)) end
end

-- Returns the AUTO_INCREMENT id of the last statement, which is `statement` if it was prepared.
function Client:get_inserted_id(statement)
   return tonumber(statement and C.mysql_stmt_insert_id(statement.handle) or C.mysql_insert_id(self.mysql))
end

-- Returns the prepared statement of `sql`, or false if the server cannot prepare it. It is cached under `key`.
function Client:prepare_statement(key, sql, parameter_count)
   if self.statements[key] == nil then
      local handle = C.mysql_stmt_init(self.mysql)
      if C.mysql_stmt_prepare(handle, sql, #sql) == 0 and C.mysql_stmt_param_count(handle) == parameter_count then
         self.statements[key] = {
            handle = handle,
            binds = ffi.new("labkit_bind[?]", parameter_count),
            integers = ffi.new("int64_t[?]", parameter_count),
            strings = {}, -- keeps the bound values from being collected
         }
      else
         C.mysql_stmt_close(handle)
         self.statements[key] = false
      end
   end
   return self.statements[key]
end

local function decode_string(literal)
   local quote, text = literal:sub(1, 1), literal:sub(2, -2)
   if not (text:find("\\", 1, true) or text:find(quote, 1, true)) then return text end
   return (text:gsub("([\\" .. quote .. "])(.)", function(first, second)
      return first == "\\" and ESCAPES[second] or second
   end))
end

local function decode_hex(digits)
   return (digits:gsub("..", function(pair) return string.char(tonumber(pair, 16)) end))
end

-- Returns the type and the bytes of the SQL `literal`, or nil if it is no single value, as with a list.
local function decode_literal(literal)
   local first = literal:sub(1, 1)
   if first == "'" or first == '"' then return TYPE_STRING, decode_string(literal) end
   if literal:find("^%-?%d+%.?%d*$") then return TYPE_DECIMAL, literal end
   if literal:upper() == "NULL" then return TYPE_NULL, "" end
   local digits = literal:match("^[xX]'(%x*)'$") or literal:match("^0x(%x+)$")
   if digits and #digits % 2 == 0 then return TYPE_BLOB, decode_hex(digits) end
end

-- Binds `value`, a number or an SQL literal, to the parameter `index` of `statement`. Returns whether it could.
function Client.bind_value(statement, index, value)
   local bind = statement.binds[index - 1]
   if type(value) == "number" or (#value < 16 and value:find("^%-?%d+$")) then
      statement.integers[index - 1] = tonumber(value)
      bind.type, bind.buffer = TYPE_LONGLONG, statement.integers + (index - 1)
      return true
   end
   local value_type, bytes = decode_literal(value)
   if not value_type then return false end
   statement.strings[index] = bytes
   bind.type, bind.buffer, bind.buffer_length = value_type, bytes, #bytes
   return true
end

-- Executes `statement` with its bound values. Returns as `run_text` does.
function Client.run_prepared(statement)
   local handle = statement.handle
   local status = C.mysql_stmt_bind_param(handle, statement.binds) == 0 and C.mysql_stmt_execute(handle) == 0 and 0 or 1
   while status == 0 and C.mysql_stmt_store_result(handle) == 0 do
      C.mysql_stmt_free_result(handle)
      status = C.mysql_stmt_next_result(handle)
   end
   if status >= 0 then
      return build_failure(C.mysql_stmt_errno(handle), C.mysql_stmt_sqlstate(handle), C.mysql_stmt_error(handle))
   end
end

return Client
