-- A sysbench script whose events are the user's statements and transactions, as plan.lua describes them.

local plan, Client, Values = dofile("plan.lua"), dofile("client.lua"), dofile("values.lua")
Values.parameters = plan.parameters

-- A changed record, a lock timeout and a deadlock.
local CONCURRENCY_ERRORS = { [1020] = true, [1205] = true, [1213] = true }
-- The SQLSTATE classes of an invalid value, a violated constraint and SIGNAL, and such errors that have another class.
local DATA_ERROR_CLASSES = { ["22"] = true, ["23"] = true, ["45"] = true }
local DATA_ERRORS = { [1265] = true, [1366] = true, [3819] = true }
local DUPLICATE_KEY, MAX_ATTEMPTS = 1062, 100
local DEFAULT_SESSION = { connection = 0, set_up = {}, use_steps = {} }

local Queries = { plan = plan }
local driver, clients, pieces = nil, {}, {}

-- Returns the prepared statement of `step` with its values bound, or nil if it must run as text.
local function bind_step(client, step)
   local parts = step.parts
   if not step.sql then
      local texts = {}
      for index = 1, #parts, 2 do texts[#texts + 1] = parts[index] end
      step.sql = table.concat(texts, "?")
      step.key = tostring(client.session) .. step.sql -- a statement keeps the database in which it was prepared
   end
   local statement = client:prepare_statement(step.key, step.sql, (#parts - 1) / 2)
   if not statement then return nil end
   for index = 2, #parts, 2 do
      if not Client.bind_value(statement, index / 2, Values.get_value(parts[index])) then return nil end
   end
   return statement
end

local function format_step(step)
   local parts = step.parts
   pieces[1] = parts[1]
   for index = 2, #parts, 2 do
      pieces[index], pieces[index + 1] = Values.format_value(Values.get_value(parts[index])), parts[index + 1]
   end
   return #parts == 1 and parts[1] or table.concat(pieces, "", 1, #parts)
end

-- Runs `steps` up to the first that fails. Returns nil, or its failure with the further field `line`.
local function run_steps(client, steps)
   for index = 1, #steps do
      local statement, failure = steps[index].is_prepared and bind_step(client, steps[index]), nil
      if statement then
         failure = Client.run_prepared(statement)
      else
         failure = client:run_text(format_step(steps[index]))
      end
      Values.inserted_ids[index] = client:get_inserted_id(statement)
      if failure then
         failure.line = steps[index].line
         return failure
      end
   end
end

local function raise_failure(failure)
   local location = failure.line and plan.file .. ":" .. failure.line or "the load made no such database"
   error(("%s: error %d: %s"):format(location, failure.number, failure.message), 0)
end

local function get_session(event) return event.session and plan.sessions[event.session] or DEFAULT_SESSION end

-- Returns this thread's connection for `session`, in that session's database, and any failure to set it up.
local function get_client(session)
   local client = clients[session.connection]
   if client and client.session == session then return client end
   local failure
   if client then
      failure = #session.use_steps == 0 and client:run_text(plan.use) or run_steps(client, session.use_steps)
      client.session = not failure and session
      return client, failure
   end
   driver = driver or sysbench.sql.driver()
   client = Client.connect(driver)
   client.session = session
   failure = client:run_text("SET NAMES utf8mb4") or client:run_text(plan.use)
      or run_steps(client, plan.set_up) or run_steps(client, session.set_up)
   clients[session.connection] = not failure and client
   if failure then client.connection:disconnect() end
   return client, failure
end

local function is_data_error(failure)
   return DATA_ERRORS[failure.number] or DATA_ERROR_CLASSES[failure.state:sub(1, 2)]
end

-- Runs `event` with new values. Returns nil, or the failure after a rollback and whether to make another attempt.
function Queries.try_event(event, attempt)
   Values.start_event()
   local client, failure = get_client(get_session(event))
   if failure then return failure, false end
   failure = run_steps(client, event.steps)
   if not failure or client:run_text("ROLLBACK") then return failure, false end
   if failure.number == DUPLICATE_KEY then Values.skip_serials(attempt) end
   local has_bad_values = plan.retries_data_errors and is_data_error(failure) and attempt < MAX_ATTEMPTS
   return failure, CONCURRENCY_ERRORS[failure.number] or has_bad_values
end

function thread_init(thread_id)
   Values.thread_index = thread_id
   for _, event in ipairs(plan.events) do
      local _, failure = get_client(get_session(event))
      if failure then raise_failure(failure) end
   end
end

local weights = {}
for index, event in ipairs(plan.events) do weights[index] = event.weight end
local draw_event_index = Values.build_sampler(weights)

-- An event that failed is retried. Picking a new one would bias the mix towards events that never fail.
local pending_event, attempt = nil, 0

function event()
   pending_event, attempt = pending_event or plan.events[draw_event_index()], attempt + 1
   local failure, should_retry = Queries.try_event(pending_event, attempt)
   if should_retry then error({ errcode = sysbench.error.RESTART_EVENT }, 0) end
   if failure then raise_failure(failure) end
   pending_event, attempt = nil, 0
end

return Queries
