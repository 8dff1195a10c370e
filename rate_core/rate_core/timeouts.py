"""How long each part of the stack waits before it takes something for lost, in nanoseconds."""

STALE_INPUT_NS = 200_000_000  # a sensor's message is too old for a step, live and on import alike
WATCHDOG_NS = 200_000_000  # the arm stops this long after the last command, and drops commands this old
START_TIMEOUT_NS = 1_000_000_000  # for the first command after a start; later, someone may be reaching in
STALE_TOUCH_NS = 200_000_000  # the touch guard is blind
DEAD_MAN_NS = 200_000_000  # a silent joystick or leader arm has let go
STALE_PAGE_NS = 500_000_000  # a page that shows nothing newer cannot move the arm
CONTROLLER_TIMEOUT_NS = 5_000_000_000  # for a ros2_control stack to be discovered, or to answer
CLOCK_SKEW_NS = 200_000_000  # on import, stamps further apart than this are on different clocks
POLICY_ANSWER_NS = 1_000_000_000  # a policy of another kind has hung; until then the arm follows its last chunk
SIMULATED_ANSWER_NS = 25_000_000_000  # the same where the clock waits for it
SERVER_GREETING_NS = 10_000_000_000  # for a policy server to take a connection, and again for it to greet
POLICY_LOADING_NS = 300_000_000_000  # for it to load, and for each of its first steps
