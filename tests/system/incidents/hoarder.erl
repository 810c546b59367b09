%% A node with three large processes: one idle on its garbage, one idle on its mailbox, and one at work.
-module(hoarder).
-export([main/0]).

main() ->
    register(price_cache, spawn(fun() -> idle(lists:sum(lists:seq(1, 3000000))) end)),
    register('Slow reader', spawn(fun() -> [self() ! lists:seq(1, 512) || _ <- lists:seq(1, 9000)], idle(0) end)),
    register(worker, spawn(fun() -> work(lists:seq(1, 3000000)) end)),
    timer:apply_after(900000, erlang, halt, []).

idle(State) -> receive {state, From} -> From ! State, idle(State) end.

work(List) -> lists:sum(lists:sublist(List, 500)), timer:sleep(20), work(List).
