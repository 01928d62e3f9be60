-- Draws the values of a queries file's parameters. A value is a whole number, or the text of an SQL literal.

local ffi = require("ffi")

local MAX_SERIAL_SKIP = 2 ^ 24
local ALPHABETS = {
   [("0"):byte()] = "0123456789", [("f"):byte()] = "0123456789abcdef", [("x"):byte()] = "abcdefghijklmnopqrstuvwxyz",
}

local Values = { parameters = {}, thread_index = 0, inserted_ids = {} }
-- A parameter has one value throughout an event. `event_numbers` holds the event that each value was drawn for.
local values, event_numbers, event_number = {}, {}, 0
-- For each start of a serial: how many values this thread has used, and the last event that used one.
local serial_counts, serial_event_numbers = {}, {}

local function draw_index(count)
   return math.min(math.floor(sysbench.rand.uniform_double() * count), count - 1) + 1
end

-- Returns a function that draws an index of `weights` in proportion to its weight, by binary search.
function Values.build_sampler(weights)
   local totals = {}
   for index = 1, #weights do totals[index] = (totals[index - 1] or 0) + weights[index] end
   return function()
      local low, high = 1, #totals
      local point = sysbench.rand.uniform_double() * totals[high]
      while low < high do
         local middle = math.floor((low + high) / 2)
         if point < totals[middle] then high = middle else low = middle + 1 end
      end
      return low
   end
end

local function draw_choice_index(source, count)
   if not source.weights then return draw_index(count) end
   source.sampler = source.sampler or Values.build_sampler(source.weights)
   return source.sampler()
end

function Values.format_value(value)
   return type(value) == "number" and ("%d"):format(value) or value
end

local DRAWERS = {}

local function draw_value(source)
   return type(source) == "string" and source or DRAWERS[source.kind](source)
end

function DRAWERS.int(source)
   local step = source.step or 1
   return source.low + (draw_index(math.floor((source.high - source.low) / step) + 1) - 1) * step
end

function DRAWERS.text(source) return "'" .. sysbench.rand.string(("@"):rep(source.length)) .. "'" end

function DRAWERS.choice(source) return draw_value(source.literals[draw_choice_index(source, #source.literals)]) end

function DRAWERS.like(source) return draw_value(Values.parameters[source.name]) end

function DRAWERS.offset(source)
   local base = tonumber(Values.get_value(source.name)) or error(":" .. source.name .. " is not a number", 0)
   return base + source.amount
end

function DRAWERS.rows(source)
   local last = draw_choice_index(source, #source.literals / source.width) * source.width
   return { unpack(source.literals, last - source.width + 1, last) }
end

function DRAWERS.column(source) return Values.get_value(source.name)[source.index] end

function DRAWERS.serial(source)
   local count = serial_counts[source.start] or 0
   serial_counts[source.start], serial_event_numbers[source.start] = count + 1, event_number
   return source.start + Values.thread_index + count * sysbench.opt.threads
end

function DRAWERS.inserted_id(source) return Values.inserted_ids[source.position] or "NULL" end

function DRAWERS.pattern(source)
   local template = source.template
   source.buffer = source.buffer or ffi.new("uint8_t[?]", #template)
   for index = 1, #template do
      local alphabet = ALPHABETS[template:byte(index)]
      source.buffer[index - 1] = alphabet and alphabet:byte(math.random(#alphabet)) or template:byte(index)
   end
   return ffi.string(source.buffer, #template)
end

-- The leading space marks the text as no single value, so that it is never bound.
function DRAWERS.list(source)
   local items = {}
   for index = 1, tonumber(draw_value(source.length)) do items[index] = Values.format_value(draw_value(source.item)) end
   return " " .. table.concat(items, ",")
end

function Values.start_event() event_number = event_number + 1 end

function Values.get_value(name)
   if event_numbers[name] ~= event_number then
      values[name], event_numbers[name] = draw_value(Values.parameters[name]), event_number
   end
   return values[name]
end

-- Advances the serials of the current event, whose key was a duplicate for the `attempt`th time in a row. The distance
-- doubles, so that a few attempts pass all the rows that exist.
function Values.skip_serials(attempt)
   local distance = math.ceil(math.min(2 ^ attempt, MAX_SERIAL_SKIP) / sysbench.opt.threads)
   for start, number in pairs(serial_event_numbers) do
      if number == event_number then serial_counts[start] = serial_counts[start] + distance end
   end
end

return Values
