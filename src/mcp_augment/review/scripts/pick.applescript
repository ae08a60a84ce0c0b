on run argv
activate
set picked to choose from list (rest of argv) with title "mcp-augment" with prompt (item 1 of argv)
if picked is false then error number -128
return item 1 of picked
end run
