-- A sysbench script that runs each event of plan.lua once, writes those that fail to result.json, and exits.

local Queries = dofile("queries.lua")

-- A statement that runs this long has been accepted. The two errors are MariaDB's and MySQL's timeouts.
local TIME_LIMIT = "SET sql_notes = 1 /*M! , max_statement_time = 1 */ /*!80000 , max_execution_time = 1000 */"
local TIMEOUT_ERRORS = { [1969] = true, [3024] = true }

function thread_init()
   table.insert(Queries.plan.set_up, { line = 1, parts = { TIME_LIMIT } })
   local results = {}
   for index, event in ipairs(Queries.plan.events) do
      local attempt, failure, should_retry = 0, nil, true
      while should_retry do
         attempt = attempt + 1
         failure, should_retry = Queries.try_event(event, attempt)
      end
      if failure and not TIMEOUT_ERRORS[failure.number] then
         local message = failure.message:gsub('[%c\128-\255"\\]', "?")
         results[#results + 1] = ('[%d,%d,"%s"]'):format(index - 1, failure.number, message)
      end
   end
   local file = assert(io.open("result.json", "w"))
   assert(file:write("[", table.concat(results, ","), "]"))
   assert(file:close())
   require("ffi").C.labkit_exit(0)
end
