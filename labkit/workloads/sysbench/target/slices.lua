-- Runs another sysbench script's events a slice at a time, over connections that stay open.
-- docs/architecture.md describes the protocol.

local script = os.getenv("LABKIT_SCRIPT")
local directory = script:match("^(.*/).*%.lua$")
if directory then
   sysbench.cmdline.script_path = script
   package.path = directory .. "?.lua;" .. package.path
   dofile(script)
else
   require(script)
end
if type(event) ~= "function" then error(script:match("[^/]*$") .. " defines no function named event", 0) end
prepare = prepare or function() end

-- A secret option is not in argv: its value replaces the script's default, whose type sysbench would have inferred.
local cmdline = sysbench.cmdline
local OPTION_TYPES = {boolean = cmdline.ARG_BOOL, number = cmdline.ARG_DOUBLE, table = cmdline.ARG_LIST}
for name in os.getenv("LABKIT_SECRET_OPTIONS"):gmatch("%S+") do
   local options = cmdline.options or {}
   local option = options[name] or options[name:gsub("_", "-")] or error("invalid option: " .. name, 0)
   option[2], option[3] = os.getenv("LABKIT_OPTION_" .. name), option[3] or OPTION_TYPES[type(option[2])]
end

local ffi = require("ffi")
ffi.cdef [[
typedef struct { long seconds; long nanoseconds; } labkit_time;
int labkit_clock(int, labkit_time *) asm("clock_gettime");
int labkit_sleep(int, int, const labkit_time *, void *) asm("clock_nanosleep");
long labkit_read(int, void *, size_t) asm("read");
long labkit_write(int, const void *, size_t) asm("write");
void labkit_exit(int) asm("_exit");
]]

local MONOTONIC, ABSOLUTE, COMMAND_BYTES = 1, 1, 32
local BUCKETS_PER_LOG = 1 / math.log(1.01)
local timespec = ffi.new("labkit_time")

local function read_clock()
   ffi.C.labkit_clock(MONOTONIC, timespec)
   return tonumber(timespec.seconds) + tonumber(timespec.nanoseconds) * 1e-9
end

local function sleep_until(time)
   timespec.seconds, timespec.nanoseconds = math.floor(time), time % 1 * 1e9
   while ffi.C.labkit_sleep(MONOTONIC, ABSOLUTE, timespec, nil) ~= 0 do end
end

-- Runs one event, retrying after a deadlock or a lock timeout as sysbench does. Returns the number of retries.
local function run_event_with_retries(thread_id)
   local retries = 0
   while true do
      local succeeded, failure = pcall(event, thread_id)
      if succeeded then return retries end
      if type(failure) ~= "table" or failure.errcode ~= sysbench.error.RESTART_EVENT then error(failure, 0) end
      if sysbench.hooks.before_restart_event then sysbench.hooks.before_restart_event(failure) end
      retries = retries + 1
   end
end

-- Executes commands from `command_fd` up to the first R, and returns its reply as JSON. Returns nil at end of file.
local function run_slice(thread_id, command_fd)
   local command = ffi.new("char[?]", COMMAND_BYTES)
   local count, ramp_up_count, errors, latencies = 0, 0, 0, {}

   local function run_timed_event(due_time, is_recorded)
      errors = errors + run_event_with_retries(thread_id)
      count = count + 1
      local end_time = read_clock()
      if is_recorded then
         local bucket = math.floor(math.log(math.max(end_time - due_time, 1e-9) * 1e9) * BUCKETS_PER_LOG)
         latencies[bucket] = (latencies[bucket] or 0) + 1
      end
      return end_time
   end

   while ffi.C.labkit_read(command_fd, command, COMMAND_BYTES) == COMMAND_BYTES do
      local kind, time, ramp_up_seconds = ffi.string(command, COMMAND_BYTES):match("(%u) (%S+) (%S+)")
      time = tonumber(time)
      if kind == "A" then
         sleep_until(time)
         run_timed_event(time, true)
      else
         local start = read_clock()
         local ramp_up_end = start + tonumber(ramp_up_seconds)
         while start < ramp_up_end do
            errors = errors + run_event_with_retries(thread_id)
            start, ramp_up_count = read_clock(), ramp_up_count + 1
         end
         local end_time = start
         while end_time < time or (ramp_up_count > 0 and count == 0) do
            -- The first event runs on caches that the previous instance left cold, so its latency is not recorded.
            end_time = run_timed_event(end_time, ramp_up_count + count > 0)
         end
         -- The ramp-down keeps the load up while the other threads finish their last counted events.
         if ramp_up_count > 0 and sysbench.opt.threads > 1 then
            errors = errors + run_event_with_retries(thread_id)
            ramp_up_count = ramp_up_count + 1
         end
         local buckets = {}
         for bucket, events in pairs(latencies) do buckets[#buckets + 1] = ('"%d":%d'):format(bucket, events) end
         return ('{"count":%d,"uncounted":%d,"errors":%d,"start":%.9f,"end":%.9f,"latency":{%s}}'):format(
            count, ramp_up_count, errors, start, end_time, table.concat(buckets, ","))
      end
   end
end

local function serve_slices(thread_id)
   local command_fd, next_command_fd, reply_fd = os.getenv("LABKIT_DESCRIPTORS"):match("(%d+) (%d+) (%d+)")
   while true do
      local reply = run_slice(thread_id, tonumber(command_fd))
      if not reply then return end
      ffi.C.labkit_write(tonumber(reply_fd), reply, #reply)
      command_fd, next_command_fd = next_command_fd, command_fd
   end
end

-- LuaJIT starts math.random at the same value in every process and thread, so each block would repeat one sequence.
local function seed_math_random()
   math.randomseed(sysbench.rand.uniform_double() * 2 ^ 52)
end

local script_thread_init = thread_init
function thread_init(thread_id)
   seed_math_random()
   if script_thread_init then script_thread_init(thread_id) end
end

-- After an error sysbench would wait for the other threads, which would wait forever for their next command.
function thread_run(thread_id)
   seed_math_random() -- again, in case the script's thread_init has set a constant
   local succeeded, failure = pcall(serve_slices, thread_id)
   if not succeeded then
      io.stdout:flush()
      io.stderr:write("FATAL: " .. tostring(failure) .. "\n")
      ffi.C.labkit_exit(1)
   end
end
