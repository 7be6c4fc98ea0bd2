-- Notes that an agent's worktree is yet to be told of have an audience of their own.
UPDATE notes SET audience = 'worktrees' WHERE audience = 'lead' AND text = '';
